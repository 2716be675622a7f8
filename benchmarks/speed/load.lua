-- Posts each line of a file once, or with "again" over and over, and prints one line of JSON.
local file, again

function init(args)
  file, again = assert(io.open(args[1])), args[2] == "again"
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
end

function request()
  local line = file:read()
  if again and not line then
    file:seek("set")
    line = file:read()
  end
  return wrk.format(nil, nil, nil, assert(line, "the requests ran out"))
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"rate": %f, "median_ms": %f, "p99_ms": %f, "failed": %d}\n',
    summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000,
    latency:percentile(99) / 1000,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
