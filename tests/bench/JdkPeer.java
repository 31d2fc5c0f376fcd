import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;

/** The JDK's side of the submission benchmarks: `JdkPeer THREADS execute|timers COUNT` prints milliseconds. */
public final class JdkPeer {
    static int threads;

    public static void main(String[] args) throws Exception {
        threads = Integer.parseInt(args[0]);
        int count = Integer.parseInt(args[2]);
        double milliseconds = 0;
        // Only the last run counts, so that the compiler has warmed up.
        for (int run = 0; run < 3; run++) {
            System.gc();
            milliseconds = (args[1].equals("execute") ? execute(count) : timers(count)) / 1e6;
        }
        System.out.println(milliseconds);
    }

    static long execute(int count) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        AtomicLong ran = new AtomicLong();
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) pool.execute(ran::incrementAndGet);
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        long took = System.nanoTime() - start;
        if (ran.get() != count) throw new AssertionError("ran " + ran.get());
        return took;
    }

    static long timers(int count) throws InterruptedException {
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(threads);
        pool.setRemoveOnCancelPolicy(true);
        ScheduledFuture<?>[] timers = new ScheduledFuture<?>[count];
        int cancelled = 0;
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) timers[i] = pool.schedule(() -> {}, 1, TimeUnit.HOURS);
        for (ScheduledFuture<?> timer : timers) cancelled += timer.cancel(false) ? 1 : 0;
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        long took = System.nanoTime() - start;
        if (cancelled != count) throw new AssertionError("cancelled " + cancelled);
        return took;
    }
}
