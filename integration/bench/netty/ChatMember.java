import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One member of the chat. With a single event loop, plain lists beat a ChannelGroup. */
final class ChatMember extends SimpleChannelInboundHandler<ByteBuf> {
    private static final Map<String, List<Channel>> ROOMS = new HashMap<>();

    private List<Channel> room = new ArrayList<>();
    private byte[] prefix = {};

    @Override
    public void channelActive(ChannelHandlerContext context) {
        moveTo("lobby", context.channel());
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        room.remove(context.channel());
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf line) {
        if (line.getByte(line.readerIndex()) == '/') {
            obey(context, line.toString(UTF_8).strip().split(" ", 2));
            return;
        }
        ByteBuf said = context.alloc().directBuffer(prefix.length + line.readableBytes())
                .writeBytes(prefix).writeBytes(line);
        for (Channel other : room) {
            if (other != context.channel()) {
                other.writeAndFlush(said.retainedDuplicate(), other.voidPromise());
            }
        }
        said.release();
    }

    private void obey(ChannelHandlerContext context, String[] command) {
        String confirmation;
        if (command[0].equals("/nick")) {
            prefix = (command[1] + ": ").getBytes(UTF_8);
            confirmation = "* you are now ";
        } else {
            moveTo(command[1], context.channel());
            confirmation = "* you are in ";
        }
        context.writeAndFlush(ByteBufUtil.writeUtf8(context.alloc(), confirmation + command[1] + "\n"));
    }

    private void moveTo(String name, Channel channel) {
        room.remove(channel);
        room = ROOMS.computeIfAbsent(name, unused -> new ArrayList<>());
        room.add(channel);
    }
}
