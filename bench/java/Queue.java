// The Java form of workloads/queue.c.
final class Queue {
    private record Message(byte[] payload, long id) {
        void deliver(Worker worker) {
            worker.check(id);
            worker.checkBytes(payload);
        }
    }

    private static Message newMessage(Worker worker, long id) {
        return new Message(Worker.newBytes(16 + worker.randomBelow(224), id), id);
    }

    static void run(Worker worker) {
        Message[] ring = new Message[worker.liveShare(500000)];
        int messages = worker.workShare(10000000);
        for (int i = 0; i < ring.length; i++)
            ring[i] = newMessage(worker, i);
        worker.startTiming();
        for (int i = 0, oldest = 0; i < messages; i++) {
            ring[oldest].deliver(worker);
            ring[oldest] = newMessage(worker, (long) ring.length + i);
            oldest = oldest + 1 == ring.length ? 0 : oldest + 1;
            worker.endOperation(i, 32);
        }
        worker.stopTiming();
        for (Message message : ring)
            message.deliver(worker);
    }
}
