//! Chat with a task and a queue for each member. The queues share one copy of a line.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use bench_peers::chat::{LOBBY, Request};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::codec::Framed;

use crate::Result;
use crate::codec::ByteLines;

type Line = Rc<[u8]>;
type Queue = UnboundedSender<Line>;
type Room = Rc<RefCell<Vec<Queue>>>;

#[derive(Clone, Default)]
pub struct Rooms(Rc<RefCell<HashMap<Vec<u8>, Room>>>);

/// A member's place in a room, given up when dropped.
struct Seat {
    room: Room,
    queue: Queue,
}

/// Serves one member, flushing after at most `lines_per_flush` lines.
pub async fn member(stream: TcpStream, rooms: Rooms, lines_per_flush: usize) -> Result {
    let mut lines = Framed::new(stream, ByteLines::default());
    let (queue, mut queued) = unbounded_channel();
    let mut seat = rooms.enter(LOBBY, &queue);
    let mut nick = Vec::new();
    let mut ready = Vec::new();
    loop {
        tokio::select! {
            _ = queued.recv_many(&mut ready, lines_per_flush) => {
                for line in ready.drain(..) {
                    lines.feed(line).await?;
                }
                SinkExt::<Line>::flush(&mut lines).await?;
            }
            line = lines.next() => {
                let Some(line) = line.transpose()? else { return Ok(()) };
                let request = Request::parse(&line);
                let response = Line::from(request.response(&nick).concat());
                match request {
                    Request::Nick(name) => nick = name.to_vec(),
                    Request::Join(room) => seat = rooms.enter(room, &queue),
                    Request::Say(_) => {
                        seat.tell_others(&response);
                        continue;
                    }
                }
                lines.send(response).await?;
            }
        }
    }
}

impl Rooms {
    fn enter(&self, name: &[u8], queue: &Queue) -> Seat {
        let room = self.0.borrow_mut().entry(name.to_vec()).or_default().clone();
        room.borrow_mut().push(queue.clone());
        Seat { room, queue: queue.clone() }
    }
}

impl Seat {
    fn tell_others(&self, line: &Line) {
        for other in self.room.borrow().iter().filter(|other| !other.same_channel(&self.queue)) {
            // Only a member who is leaving refuses a line.
            let _ = other.send(line.clone());
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut queues = self.room.borrow_mut();
        if let Some(place) = queues.iter().position(|queue| queue.same_channel(&self.queue)) {
            queues.swap_remove(place);
        }
    }
}
