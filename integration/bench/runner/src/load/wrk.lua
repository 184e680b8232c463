-- Sends its argument's number of requests in each write, and reports the round as one line of JSON.

function init(args)
  local batch = string.rep(wrk.format(), tonumber(args[1]))
  request = function() return batch end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"replies":%d,"errors":%d,"micros":[%d,%d,%d,%d]}',
    summary.requests, errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99), latency:percentile(99.9)))
end
