// One thread of a workload, with what harness/workload.h gives its C form.
import java.util.Arrays;
import java.util.concurrent.Phaser;
import java.util.function.Consumer;

final class Worker extends Thread {
    private static final int DELAY_BITS = 5;
    private static final byte[] SOURCE_TEXT = new byte[256 + 512];

    static {
        for (int i = 0; i < SOURCE_TEXT.length; i++)
            SOURCE_TEXT[i] = (byte) i;
    }

    private final Consumer<Worker> workload;
    private final Phaser gate;
    private final int count;
    private final double work, live;
    private final long[] weights = new long[64 << DELAY_BITS];
    private long random, stepStart;
    long checksum, operations, longest;

    Worker(Consumer<Worker> workload, Phaser gate, int index, int count, double work, double live) {
        this.workload = workload;
        this.gate = gate;
        this.count = count;
        this.work = work;
        this.live = live;
        random = index + 1;
    }

    @Override
    public void run() {
        workload.accept(this);
    }

    void startTiming() {
        gate.arriveAndAwaitAdvance();
        stepStart = System.nanoTime();
    }

    void stopTiming() {
        gate.arriveAndAwaitAdvance();
    }

    private int share(double total) {
        return (int) Math.max(1, total / count);
    }

    int workShare(int total) {
        operations = share(total * work);
        return (int) operations;
    }

    int liveShare(int total) {
        return share(total * live);
    }

    void endStep() {
        long now = System.nanoTime(), length = now - stepStart;
        int shift = 63 - DELAY_BITS - Long.numberOfLeadingZeros(length | 1 << DELAY_BITS);
        weights[(shift << DELAY_BITS) + (int) (length >> shift)] += length;
        longest = Math.max(longest, length);
        stepStart = now;
    }

    void endOperation(int index, int period) {
        if (index % period == period - 1)
            endStep();
    }

    void check(long value) {
        checksum = checksum * 31 + value;
    }

    void checkBytes(byte[] bytes) {
        check(bytes.length + (bytes[0] & 255) + (bytes[bytes.length - 1] & 255));
    }

    long randomBits() {
        random = random * 6364136223846793005L + 1442695040888963407L;
        return random >>> 32;
    }

    int randomBelow(int limit) {
        return (int) (randomBits() * limit >>> 32);
    }

    static byte[] newBytes(int size, long seed) {
        int start = (int) (seed & 255);
        return Arrays.copyOfRange(SOURCE_TEXT, start, start + size);
    }

    void merge(Worker other) {
        check(other.checksum);
        operations += other.operations;
        Arrays.setAll(weights, i -> weights[i] + other.weights[i]);
        longest = Math.max(longest, other.longest);
    }

    long percentile(double percent) {
        long total = Arrays.stream(weights).sum(), covered = 0;
        for (int i = 0; i < weights.length; i++) {
            int shift = Math.max(0, (i >> DELAY_BITS) - 1);
            covered += weights[i];
            if (covered >= total * (percent / 100))
                return Math.min(longest, (i - (shift << DELAY_BITS) + 1L << shift) - 1);
        }
        return longest;
    }
}
