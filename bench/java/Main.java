// Runs one workload and prints the result as a line of JSON, as the C harness does.
import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.function.Consumer;
import java.util.stream.Collectors;

final class Main {
    private static final OperatingSystemMXBean SYSTEM =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    private static final int STARTED = 0, STOPPED = 1;
    private static final long[] wall = new long[2], cpu = new long[2];
    private static long liveBytes;

    // Notes the time at which the last thread arrives, at the start and at the stop.
    private static final Phaser gate = new Phaser() {
        @Override
        protected boolean onAdvance(int phase, int parties) {
            wall[phase] = System.nanoTime();
            cpu[phase] = SYSTEM.getProcessCpuTime();
            if (phase == STOPPED && Boolean.getBoolean("measure.live")) {
                System.gc();
                liveBytes = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
            }
            return false;
        }
    };

    private static double peakMiB() throws IOException {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Double.parseDouble(status.split("VmHWM:")[1].trim().split(" ")[0]) / 1024;
    }

    private static void printResult(Worker all, long launched) throws IOException {
        System.out.printf("{\"checksum\":\"%016x\",\"operations\":%d,\"setup_s\":%.6f,"
                + "\"wall_s\":%.6f,\"cpu_s\":%.6f,\"peak_mib\":%.1f",
            all.checksum, all.operations, (wall[STARTED] - launched) / 1e9,
            (wall[STOPPED] - wall[STARTED]) / 1e9, (cpu[STOPPED] - cpu[STARTED]) / 1e9, peakMiB());
        for (String percent : "50 75 90 95 99 99.5 99.9 99.99".split(" "))
            System.out.printf(",\"p%s_us\":%.2f", percent, all.percentile(Double.parseDouble(percent)) / 1e3);
        if (liveBytes > 0)
            System.out.printf(",\"live_mib\":%.1f", liveBytes / 1048576.0);
        System.out.printf(",\"max_us\":%.2f}%n", all.longest / 1e3);
    }

    private static void run(Consumer<Worker> workload, int count, double work, double live)
        throws InterruptedException, IOException {
        Worker[] workers = new Worker[count];
        gate.bulkRegister(count);
        long launched = System.nanoTime();
        for (int i = 0; i < count; i++) {
            workers[i] = new Worker(workload, gate, i, count, work, live);
            workers[i].start();
        }
        for (Worker worker : workers)
            worker.join();
        for (int i = 1; i < count; i++)
            workers[0].merge(workers[i]);
        printResult(workers[0], launched);
    }

    public static void main(String[] args) throws InterruptedException, IOException {
        Locale.setDefault(Locale.ROOT);
        // The other threads would wait for the dead one for ever.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            try {
                error.printStackTrace();
            } finally {
                Runtime.getRuntime().halt(1);
            }
        });
        Map<String, Consumer<Worker>> workloads = new LinkedHashMap<>();
        workloads.put("trees", Trees::run);
        workloads.put("cache", Cache::run);
        workloads.put("queue", Queue::run);
        workloads.put("splay", Splay::run);
        workloads.put("interpreter", Interpreter::run);
        if (args.length == 1 && args[0].equals("--list")) {
            System.out.println(workloads.keySet().stream()
                .map(name -> "{\"suite\":\"core\",\"name\":\"" + name + "\"}")
                .collect(Collectors.joining(",", "[", "]")));
        } else if (args.length == 4 && workloads.containsKey(args[0])) {
            run(workloads.get(args[0]), Integer.parseInt(args[1]), Double.parseDouble(args[2]),
                Double.parseDouble(args[3]));
        } else {
            System.err.println("arguments: --list | WORKLOAD THREADS WORK-FACTOR LIVE-FACTOR");
            System.exit(2);
        }
    }
}
