import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The JDK's side of the submission benchmarks: `JdkPeer execute|timers THREADS COUNT` prints
 * milliseconds.
 */
public final class JdkPeer {
    public static void main(String[] args) throws Exception {
        int threads = Integer.parseInt(args[1]);
        int count = Integer.parseInt(args[2]);
        double milliseconds = 0;
        // Only the last run counts, so that the compiler has warmed up.
        for (int run = 0; run < 3; run++) {
            System.gc();
            milliseconds =
                    (args[0].equals("execute") ? execute(threads, count) : timers(threads, count)) / 1e6;
        }
        System.out.println(milliseconds);
    }

    static long execute(int threads, int count) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        AtomicLong ran = new AtomicLong();
        Runnable job = ran::incrementAndGet;
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) pool.execute(job);
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        long took = System.nanoTime() - start;
        if (ran.get() != count) throw new AssertionError("ran " + ran.get());
        return took;
    }

    /** The microseconds of `spread_delays` in submission.cpp. */
    static long[] spreadDelays(int count) {
        long[] delays = new long[count];
        long random = 1;
        for (int i = 0; i < count; i++) {
            random = random * 6364136223846793005L + 1442695040888963407L;
            delays[i] = TimeUnit.MINUTES.toMicros(10) + (random >>> 16) % TimeUnit.HOURS.toMicros(1);
        }
        return delays;
    }

    static long timers(int threads, int count) throws InterruptedException {
        long[] delays = spreadDelays(count);
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(threads);
        pool.setRemoveOnCancelPolicy(true);
        ScheduledFuture<?>[] timers = new ScheduledFuture<?>[count];
        int cancelled = 0;
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            timers[i] = pool.schedule(() -> {}, delays[i], TimeUnit.MICROSECONDS);
        }
        for (ScheduledFuture<?> timer : timers) cancelled += timer.cancel(false) ? 1 : 0;
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        long took = System.nanoTime() - start;
        if (cancelled != count) throw new AssertionError("cancelled " + cancelled);
        return took;
    }
}
