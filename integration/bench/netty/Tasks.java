import io.netty.channel.EventLoop;
import io.netty.channel.nio.NioEventLoopGroup;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Runs as many empty tasks on one loop as each line of input says, and tells how many ran. */
final class Tasks {
    /** How many tasks are queued before they are waited for. */
    private static final int BATCH = 1000;

    private final EventLoop loop = new NioEventLoopGroup(1).next();
    private final AtomicInteger ticks = new AtomicInteger();
    private final Thread waiter = Thread.currentThread();
    private final boolean fromLoop;

    Tasks(String caller) {
        fromLoop = caller.equals("loop");
    }

    void obey(String method) throws Exception {
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
        for (String order; (order = orders.readLine()) != null; ) {
            int ran = 0;
            for (int batches = Integer.parseInt(order) / BATCH; batches > 0; batches--) {
                ran += method.equals("submit") ? submit() : execute();
            }
            System.out.println(ran);
        }
        System.exit(0);
    }

    private int execute() throws Exception {
        Runnable tick = () -> {
            if (ticks.incrementAndGet() == BATCH) {
                LockSupport.unpark(waiter);
            }
        };
        call(() -> {
            for (int task = 0; task < BATCH; task++) {
                loop.execute(tick);
            }
            return null;
        });
        while (ticks.get() < BATCH) {
            LockSupport.park();
        }
        return ticks.getAndSet(0);
    }

    private int submit() throws Exception {
        List<Future<Integer>> ones = call(() -> {
            List<Future<Integer>> queued = new ArrayList<>(BATCH);
            for (int task = 0; task < BATCH; task++) {
                queued.add(loop.submit(() -> 1));
            }
            return queued;
        });
        int sum = 0;
        // Waiting for the last first costs one wake-up.
        for (int task = BATCH - 1; task >= 0; task--) {
            sum += ones.get(task).get();
        }
        return sum;
    }

    private <T> T call(Callable<T> queue) throws Exception {
        return fromLoop ? loop.submit(queue).get() : queue.call();
    }
}
