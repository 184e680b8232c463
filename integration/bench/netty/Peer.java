import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.LineBasedFrameDecoder;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.util.concurrent.DefaultEventExecutorGroup;
import io.netty.util.concurrent.EventExecutorGroup;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/** The Netty peers, on one NIO event loop. Usage: {@code Peer SHAPE [tuned]} or {@code Peer execute|submit thread|loop}. */
public final class Peer {
    private static final int MAX_LINE = 64 * 1024;
    /** Larger than a bulk message, so that one read takes it. */
    private static final int MAX_READ = 128 * 1024;
    /** As many as every other contender's pool has. */
    private static final int POOL_THREADS = 4;

    public static void main(String[] args) throws Exception {
        if (args[0].equals("execute") || args[0].equals("submit")) {
            new Tasks(args[1]).obey(args[0]);
            return;
        }
        Consumer<ChannelPipeline> shape = shape(args[0]);
        boolean tuned = args.length > 1 && args[1].equals("tuned");
        // Offload and chat write from outside the channel's own read.
        boolean writesOutsideRead = !args[0].equals("lines");
        Channel listener = new ServerBootstrap()
                .group(new NioEventLoopGroup(1))
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.RCVBUF_ALLOCATOR,
                        new AdaptiveRecvByteBufAllocator(64, 1024, MAX_READ))
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        if (tuned) {
                            channel.pipeline().addLast(new FlushConsolidationHandler(
                                    FlushConsolidationHandler.DEFAULT_EXPLICIT_FLUSH_AFTER_FLUSHES,
                                    writesOutsideRead));
                        }
                        shape.accept(channel.pipeline());
                    }
                })
                .bind("127.0.0.1", 0).sync().channel();
        int port = ((InetSocketAddress) listener.localAddress()).getPort();
        System.out.println("listening on 127.0.0.1:" + port);
        listener.closeFuture().sync();
    }

    private static Consumer<ChannelPipeline> shape(String name) {
        return switch (name) {
            case "echo" -> pipeline -> pipeline.addLast(new SendBack());
            case "lines" -> pipeline -> pipeline.addLast(linesWithEndings(), new SendBack());
            case "offload" -> {
                EventExecutorGroup pool = new DefaultEventExecutorGroup(POOL_THREADS);
                yield pipeline -> pipeline.addLast(linesWithEndings()).addLast(pool, new SendBack());
            }
            case "chat" -> pipeline -> pipeline.addLast(linesWithEndings(), new ChatMember());
            case "http" -> pipeline -> pipeline.addLast(
                    new HttpResponseEncoder(),
                    new HttpRequestDecoder(MAX_LINE, MAX_LINE, MAX_READ, /* validateHeaders */ false),
                    new Plaintext());
            default -> throw new IllegalArgumentException("unknown shape " + name);
        };
    }

    /** Keeping the ending spares every shape an encoder. */
    private static LineBasedFrameDecoder linesWithEndings() {
        return new LineBasedFrameDecoder(MAX_LINE, false, false);
    }

    private static final class SendBack extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            context.writeAndFlush(message, context.voidPromise());
        }
    }
}
