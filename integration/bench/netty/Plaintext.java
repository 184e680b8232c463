import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.DateFormatter;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.AsciiString;
import io.netty.util.ReferenceCountUtil;
import java.util.Date;

/** Answers {@code /plaintext} from constants and a cached date, with one flush for each read. */
final class Plaintext extends ChannelInboundHandlerAdapter {
    private static final AsciiString GREETING = AsciiString.of("Hello, World!");
    private static final AsciiString LENGTH = AsciiString.of(Integer.toString(GREETING.length()));
    private static final ByteBuf BODY =
            Unpooled.unreleasableBuffer(Unpooled.directBuffer().writeBytes(GREETING.toByteArray()));

    // Only the one event loop touches these.
    private static long dateSecond;
    private static AsciiString date;

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof HttpRequest request) {
            if (request.uri().equals("/plaintext")) {
                context.write(greeting(), context.voidPromise());
            } else {
                context.close();
            }
        }
        ReferenceCountUtil.release(message);
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        context.flush();
    }

    private static FullHttpResponse greeting() {
        FullHttpResponse response =
                new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, BODY.duplicate(), false);
        response.headers()
                .add(HttpHeaderNames.DATE, date())
                .add(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.TEXT_PLAIN)
                .add(HttpHeaderNames.CONTENT_LENGTH, LENGTH);
        return response;
    }

    private static AsciiString date() {
        long second = System.currentTimeMillis() / 1000;
        if (second != dateSecond) {
            dateSecond = second;
            date = AsciiString.of(DateFormatter.format(new Date()));
        }
        return date;
    }
}
