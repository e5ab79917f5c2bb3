// The Java form of workloads/trees.c.
final class Trees {
    private static final int MIN_HEIGHT = 5, MAX_HEIGHT = 17, STEP_NODES = 511;

    private record Node(Node left, Node right) {}

    private static Node build(int nodes) {
        if (nodes == 0)
            return null;
        Node left = build(nodes / 2), right = build((nodes - 1) / 2);
        return new Node(left, right);
    }

    private static int count(Node node) {
        return node == null ? 0 : 1 + count(node.left) + count(node.right);
    }

    private static Node buildInSteps(Worker worker, int nodes) {
        if (nodes <= STEP_NODES) {
            Node tree = build(nodes);
            worker.endStep();
            return tree;
        }
        Node left = buildInSteps(worker, nodes / 2), right = buildInSteps(worker, (nodes - 1) / 2);
        return new Node(left, right);
    }

    private static int countInSteps(Worker worker, Node node, int nodes) {
        if (nodes <= STEP_NODES) {
            int found = count(node);
            worker.endStep();
            return found;
        }
        return 1 + countInSteps(worker, node.left, nodes / 2)
            + countInSteps(worker, node.right, (nodes - 1) / 2);
    }

    private static void churn(Worker worker, int height) {
        int nodes = (1 << height) - 1;
        for (int i = 0; i < 1 << MAX_HEIGHT - height; i++) {
            if (nodes >= STEP_NODES) {
                worker.check(countInSteps(worker, buildInSteps(worker, nodes), nodes));
            } else {
                worker.check(count(build(nodes)));
                worker.endOperation(i, STEP_NODES + 1 >> height);
            }
        }
    }

    static void run(Worker worker) {
        Node longLived = build(worker.liveShare(4000000));
        int rounds = worker.workShare(192);
        worker.startTiming();
        for (int round = 0; round < rounds; round++)
            for (int height = MIN_HEIGHT; height <= MAX_HEIGHT; height += 2)
                churn(worker, height);
        worker.stopTiming();
        worker.check(count(longLived));
    }
}
