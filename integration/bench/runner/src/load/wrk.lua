-- Sends a number of requests in each write, and reports the round as one line of JSON.

local depth, connections = tonumber(os.getenv("WRK_DEPTH")), tonumber(os.getenv("WRK_CONNECTIONS"))

function init()
  local batch = string.rep(wrk.format(), depth)
  request = function() return batch end
end

-- For each latency that it measured, wrk makes up one at every step below it. With pipelining those swamp
-- the real ones, and its percentiles come out as 0. This takes them out again.
local function percentiles(summary, latency)
  -- Reading the histogram takes quadratic time, so a round with a long stall gets only upper bounds.
  if #latency > 50000 then return latency.max, latency.max, latency.max end
  local step = math.floor(summary.duration / math.floor(summary.requests / connections))
  local values, counts, upto, total = {}, {}, {}, 0
  for index = 1, #latency do
    local value, count = latency(index)
    values[index], counts[value] = value, count
  end
  for index, value in ipairs(values) do
    total = total + counts[value] - (value > step and counts[value + step] or 0)
    upto[index] = total
  end
  local function at(share)
    for index, value in ipairs(values) do
      if upto[index] >= share * total then return value end
    end
    return 0
  end
  return at(0.5), at(0.99), at(0.999)
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"replies":%d,"errors":%d,"micros":[%d,%d,%d,%d]}',
    summary.requests, errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    summary.duration, percentiles(summary, latency)))
end
