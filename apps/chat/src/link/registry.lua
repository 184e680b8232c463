-- The names and rooms of all servers. Each call is atomic. The keys, after the prefix:
--   leases        sorted set: each server, by when it counts as dead
--   seats:SERVER  hash: member -> its nick, the nick's two keys and its room's key, as JSON
--   nicks         hash: a nick's key -> "SERVER:MEMBER"
--   room:KEY      set: the nicks in a room
--   sizes         sorted set: each room's key, by its number of members
--   spellings     hash: a room's key -> its name as its first member spelled it
--   published     the number of bytes that all servers have published
--   heard         sorted set: each server, by how many of those it has passed on to its members
local prefix = 'eddyline-chat:'
local leases, nicks, sizes, spellings = prefix .. 'leases', prefix .. 'nicks', prefix .. 'sizes', prefix .. 'spellings'
local published, heard = prefix .. 'published', prefix .. 'heard'
local call, server = redis.call, ARGV[2]

local function seats(of) return prefix .. 'seats:' .. of end
local function room(key) return prefix .. 'room:' .. key end

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Returns the seat that the member had, if any.
local function unseat(of, member)
  local stored = call('HGET', seats(of), member)
  if not stored then return end
  local seat = cjson.decode(stored)
  call('HDEL', seats(of), member)
  call('HDEL', nicks, seat.keys[1], seat.keys[2])
  call('SREM', room(seat.room), seat.nick)
  if tonumber(call('ZINCRBY', sizes, -1, seat.room)) <= 0 then
    call('ZREM', sizes, seat.room)
    call('HDEL', spellings, seat.room)
  end
  return seat
end

local function take(member, seat, spelling)
  local owner = server .. ':' .. member
  call('HSET', seats(server), member, cjson.encode(seat))
  call('HSET', nicks, seat.keys[1], owner, seat.keys[2], owner)
  call('SADD', room(seat.room), seat.nick)
  call('ZINCRBY', sizes, 1, seat.room)
  call('HSETNX', spellings, seat.room, spelling)
end

-- With a channel, the rooms are told who left.
local function clear(of, channel)
  for _, member in ipairs(call('HKEYS', seats(of))) do
    local seat = unseat(of, member)
    local spelling = channel and call('HGET', spellings, seat.room)
    if spelling then call('PUBLISH', channel, table.concat({ of, seat.room, '*', seat.nick, 'left', spelling }, ' ')) end
  end
  call('ZREM', leases, of)
  call('ZREM', heard, of)
end

local operations = {}

function operations.open(lease)
  clear(server)
  call('ZADD', heard, call('INCRBY', published, 0), server)
  call('ZADD', leases, now() + lease, server)
end

-- The living clear up after the dead. The total is published as a mark for readers to report back, which
-- also shows them that their connection works. Returns how far the slowest server is behind.
function operations.renew(lease, channel, bytes, mark)
  call('ZADD', leases, now() + lease, server)
  for _, dead in ipairs(call('ZRANGEBYSCORE', leases, '-inf', now())) do clear(dead, channel) end
  if tonumber(mark) > tonumber(call('ZSCORE', heard, server)) then call('ZADD', heard, mark, server) end
  local total = call('INCRBY', published, bytes)
  call('PUBLISH', channel, total)
  return total - call('ZRANGE', heard, 0, 0, 'WITHSCORES')[2]
end

function operations.close(channel)
  clear(server, channel)
  if call('EXISTS', leases) == 0 then call('DEL', published) end
end

function operations.claim(member, nick, key, other_key, room_key, spelling)
  for _, owner in ipairs(call('HMGET', nicks, key, other_key)) do
    if owner and owner ~= server .. ':' .. member then return 0 end
  end
  unseat(server, member)
  take(member, { nick = nick, keys = { key, other_key }, room = room_key }, spelling)
  return 1
end

function operations.move(member, room_key, spelling)
  local seat = unseat(server, member)
  if not seat then return end
  seat.room = room_key
  take(member, seat, spelling)
end

function operations.depart(member) unseat(server, member) end

function operations.who(room_key) return call('SMEMBERS', room(room_key)) end

function operations.rooms(most)
  local found = call('ZREVRANGE', sizes, 0, most - 1, 'WITHSCORES')
  for index = 1, #found, 2 do found[index] = call('HGET', spellings, found[index]) end
  return found
end

-- A server that was taken for dead, or whose Redis was emptied, must register everybody again.
if ARGV[1] ~= 'open' and not call('ZSCORE', leases, server) then
  return redis.error_reply('ERR the lease has lapsed')
end
return operations[ARGV[1]](unpack(ARGV, 3))
