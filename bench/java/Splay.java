// The Java form of workloads/splay.c. An array of children would be a second object here.
final class Splay {
    private static final class Node {
        Node left, right;
        Texts fields;
        long key;

        Node child(boolean way) {
            return way ? right : left;
        }

        void setChild(boolean way, Node child) {
            if (way)
                right = child;
            else
                left = child;
        }
    }

    private static Node splay(Node root, long key) {
        Node sides = new Node(), lastLeft = sides, lastRight = sides;
        while (key != root.key) {
            boolean way = key > root.key;
            Node next = root.child(way);
            if (next != null && key != next.key && key > next.key == way) {
                root.setChild(way, next.child(!way));
                next.setChild(!way, root);
                root = next;
                next = root.child(way);
            }
            if (next == null)
                break;
            if (way)
                lastRight = lastRight.right = root;
            else
                lastLeft = lastLeft.left = root;
            root = next;
        }
        lastLeft.left = root.right;
        root.right = sides.left;
        lastRight.right = root.left;
        root.left = sides.right;
        return root;
    }

    private static Node insertNew(Worker worker, Node root) {
        Node node = new Node();
        node.key = worker.randomBits();
        node.fields = Texts.random(worker, 8, 16, 96, node.key);
        if (root != null) {
            root = splay(root, node.key);
            boolean way = node.key > root.key;
            node.setChild(way, root.child(way));
            node.setChild(!way, root);
            root.setChild(way, null);
        }
        return node;
    }

    private static Node removeNear(Worker worker, Node root, long key) {
        Node removed = splay(root, key), rest = removed.right;
        if (removed.left != null) {
            rest = splay(removed.left, Long.MAX_VALUE);
            rest.right = removed.right;
        }
        worker.check(removed.key);
        removed.fields.check(worker);
        return rest;
    }

    static void run(Worker worker) {
        int records = worker.liveShare(100000), updates = worker.workShare(400000);
        Node root = null;
        for (int i = 0; i < records; i++)
            root = insertNew(worker, root);
        worker.startTiming();
        for (int i = 0; i < updates; i++) {
            root = insertNew(worker, root);
            root = removeNear(worker, root, worker.randomBits());
            worker.endOperation(i, 2);
        }
        worker.stopTiming();
        while (root != null)
            root = removeNear(worker, root, 0);
    }
}
