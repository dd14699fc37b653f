-- Arguments: a file with one request a line (method, path and body, separated by tabs), and the
-- mean pause between a connection's requests in milliseconds.
local requests = {}

function init(args)
  for line in io.lines(args[1]) do
    local method, path, body = line:match("^(.-)\t(.-)\t(.*)$")
    local headers = { ["Content-Type"] = "application/json" }
    requests[#requests + 1] = wrk.format(method, path, headers, body ~= "" and body or nil)
  end
  pause = tonumber(args[2])
  if pause == 0 then delay = nil end
end

function request()
  return requests[math.random(#requests)]
end

function delay()
  return math.floor(0.5 - pause * math.log(1 - math.random()))
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("%d %d %d %d %d",
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99)))
end
