// The Java form of workloads/cache.c.
final class Cache {
    private static final class Entry {
        Entry next;
        byte[] value;
        int key;
    }

    private record Request(Texts headers, int key, boolean writes) {}
    private record Response(Request request, byte[] body) {}

    private final Entry[] buckets;

    private Cache(int keys) {
        buckets = new Entry[keys];
    }

    private int bucketOf(int key) {
        return (int) ((key * 0x9e3779b97f4a7c15L >>> 32) * buckets.length >>> 32);
    }

    private void put(Worker worker, int key) {
        Entry before = null, old = buckets[bucketOf(key)], entry = new Entry();
        for (; old != null && old.key != key; old = old.next)
            before = old;
        entry.key = key;
        entry.value = Worker.newBytes(32 + worker.randomBelow(448), worker.randomBits());
        entry.next = old == null ? null : old.next;
        if (before == null)
            buckets[bucketOf(key)] = entry;
        else
            before.next = entry;
    }

    private Request receive(Worker worker) {
        int key = worker.randomBelow(buckets.length);
        boolean writes = worker.randomBelow(5) == 0;
        return new Request(Texts.random(worker, 4, 8, 56, key), key, writes);
    }

    private Response respond(Request request) {
        Entry entry = buckets[bucketOf(request.key)];
        while (entry.key != request.key)
            entry = entry.next;
        return new Response(request, entry.value.clone());
    }

    private void serve(Worker worker) {
        Request request = receive(worker);
        if (request.writes)
            put(worker, request.key);
        Response response = respond(request);
        response.request.headers.check(worker);
        worker.checkBytes(response.body);
    }

    static void run(Worker worker) {
        Cache cache = new Cache(worker.liveShare(300000));
        int requests = worker.workShare(2400000);
        for (int key = 0; key < cache.buckets.length; key++)
            cache.put(worker, key);
        worker.startTiming();
        for (int i = 0; i < requests; i++) {
            cache.serve(worker);
            worker.endOperation(i, 8);
        }
        worker.stopTiming();
        for (Entry entry : cache.buckets)
            for (; entry != null; entry = entry.next)
                worker.checkBytes(entry.value);
    }
}
