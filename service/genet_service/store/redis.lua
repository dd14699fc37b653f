-- The operations of backend.py. ARGV holds the key prefix and a JSON array of operations, and
-- the reply is a JSON array of their results. In a cluster they all belong to one bucket.
-- Replies are joined by hand, as cjson would round sequence numbers to 14 digits.

local call, concat = redis.call, table.concat
local ops, clocks = {}, {}

local function digits(number) return string.format('%d', number) end
local function array(parts) return '[' .. concat(parts, ',') .. ']' end

local function tick(home)
  if not clocks[home] then
    local now = call('TIME')
    clocks[home] = math.max(tonumber(call('GET', home .. 'clock') or 0), now[1] * 1e6 + now[2])
  end
  clocks[home] = clocks[home] + 1
  return digits(clocks[home])
end

function ops.append(home, key, row, logged, cap, ttl, once, once_ttl, before)
  if once ~= '' and not call('SET', home .. once, 1, 'NX', 'EX', once_ttl) then return 'null' end
  local earlier = before > 0 and array(call('ZRANGE', home .. key, -before, -1)) or '[]'
  local seq = tick(home)
  call('ZADD', home .. 'log', seq, '[' .. seq .. ',' .. logged)
  call('ZADD', home .. key, seq, '[' .. seq .. ',' .. row)
  call('ZREMRANGEBYRANK', home .. key, 0, -cap - 1)
  if ttl > 0 then call('EXPIRE', home .. key, ttl) end
  return '[' .. seq .. ',' .. earlier .. ']'
end

function ops.rows(home, key, after, limit)
  return array(call('ZRANGEBYSCORE', home .. key, '(' .. digits(after), '+inf', 'LIMIT', 0, limit))
end

function ops.backlog(home) return call('ZCARD', home .. 'log') end

function ops.remove(home, key, seqs)
  for _, seq in ipairs(seqs) do call('ZREMRANGEBYSCORE', home .. key, digits(seq), digits(seq)) end
end

function ops.trim(home, through, limit)
  local count = math.min(limit, call('ZCOUNT', home .. 'log', '-inf', digits(through)))
  return count > 0 and call('ZREMRANGEBYRANK', home .. 'log', 0, count - 1) or 0
end

function ops.merge(home, key, values, cap, ttl)
  if cap > 0 and call('HLEN', home .. key) >= cap then return 'false' end
  for _, pair in ipairs(values) do call('HSET', home .. key, pair[1], pair[2]) end
  if ttl > 0 then
    call('EXPIRE', home .. key, ttl)
  else
    call('ZADD', home .. 'changes', tick(home), key)
  end
  return 'true'
end

function ops.fields(home, key)
  local flat, parts = call('HGETALL', home .. key), {}
  for i = 1, #flat, 2 do parts[#parts + 1] = cjson.encode(flat[i]) .. ':' .. flat[i + 1] end
  return '{' .. concat(parts, ',') .. '}'
end

function ops.unset(home, key, name) call('HDEL', home .. key, name) end

function ops.changes(home, after, limit)
  local flat = call(
    'ZRANGEBYSCORE', home .. 'changes', '(' .. digits(after), '+inf', 'WITHSCORES', 'LIMIT', 0, limit)
  local parts = {}
  for i = 1, #flat, 2 do
    local seq = digits(tonumber(flat[i + 1]))
    parts[#parts + 1] = array({seq, cjson.encode(flat[i]), ops.fields(home, flat[i])})
  end
  return array(parts)
end

function ops.drop(home, key)
  call('UNLINK', home .. key)
  call('ZREM', home .. 'changes', key)
end

local results = {}
for i, op in ipairs(cjson.decode(ARGV[2])) do
  results[i] = ops[op[1]](ARGV[1] .. ':{' .. digits(op[2]) .. '}:', unpack(op, 3)) or 'null'
end
for home, seq in pairs(clocks) do call('SET', home .. 'clock', digits(seq)) end
return array(results)
