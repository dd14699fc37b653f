-- The operations of backend.py. ARGV holds the key prefix and a JSON array of operations, and
-- the reply is a JSON array of their results. In a cluster they all belong to one bucket.
-- Replies are joined by hand, as cjson would round sequence numbers to 14 digits.

local call, concat = redis.call, table.concat
local ops, clocks, halted = {}, {}, false

local function digits(number) return string.format('%d', number) end
local function array(parts) return '[' .. concat(parts, ',') .. ']' end

function ops.clock(home) return call('GET', home .. 'clock') or '0' end

local function tick(home, past)
  if not clocks[home] then
    local now = call('TIME')
    clocks[home] = math.max(tonumber(ops.clock(home)), now[1] * 1e6 + now[2])
  end
  clocks[home] = math.max(clocks[home], past or 0) + 1
  return digits(clocks[home])
end

ops.advance = tick

function ops.expect(home, identity, lowest, highest)
  local clock = tonumber(ops.clock(home))
  halted = (call('HGET', home .. 'store', 'identity') or '""') ~= identity
    or clock < lowest or (highest >= 0 and clock > highest)
  return tostring(not halted)
end

function ops.mark(home, key, ttl) call('SET', home .. key, 1, 'EX', ttl) end

local function bound(home, key, cap, ttl)
  call('ZREMRANGEBYRANK', home .. key, 0, -cap - 1)
  if ttl > 0 then call('EXPIRE', home .. key, ttl) end
end

function ops.append(home, key, row, logged, cap, ttl, unless, mark_ttl, before)
  for _, mark in ipairs(unless) do
    if call('EXISTS', home .. mark) == 1 then return 'null' end
  end
  if unless[1] then ops.mark(home, unless[1], mark_ttl) end
  local earlier = before > 0 and array(call('ZRANGE', home .. key, -before, -1)) or '[]'
  local seq = tick(home)
  if logged ~= '' then call('ZADD', home .. 'log', seq, '[' .. seq .. ',' .. logged) end
  call('ZADD', home .. key, seq, '[' .. seq .. ',' .. row)
  bound(home, key, cap, ttl)
  return '[' .. seq .. ',' .. earlier .. ']'
end

function ops.push(home, key, row, unless, mark_ttl)
  if unless ~= '' and not call('SET', home .. unless, 1, 'NX', 'EX', mark_ttl) then return end
  local seq = tick(home)
  call('ZADD', home .. key, seq, '[' .. seq .. ',' .. row)
end

function ops.insert(home, key, rows, cap, ttl)
  for _, row in ipairs(rows) do
    local seq = digits(row[1])
    call('ZREMRANGEBYSCORE', home .. key, seq, seq)
    call('ZADD', home .. key, seq, row[2])
  end
  bound(home, key, cap, ttl)
end

function ops.rows(home, key, after, limit)
  return array(call('ZRANGEBYSCORE', home .. key, '(' .. digits(after), '+inf', 'LIMIT', 0, limit))
end

function ops.backlog(home) return call('ZCARD', home .. 'log') end

function ops.remove(home, key, seqs)
  for _, seq in ipairs(seqs) do call('ZREMRANGEBYSCORE', home .. key, digits(seq), digits(seq)) end
end

function ops.trim(home, key, through, limit)
  local count = math.min(limit, call('ZCOUNT', home .. key, '-inf', digits(through)))
  return count > 0 and call('ZREMRANGEBYRANK', home .. key, 0, count - 1) or 0
end

function ops.merge(home, key, values, cap, ttl, rising, height)
  if cap > 0 and call('HLEN', home .. key) >= cap then return 'false' end
  if rising ~= '' and tonumber(call('HGET', home .. key, rising) or 0) > height then return 'false' end
  for _, pair in ipairs(values) do call('HSET', home .. key, pair[1], pair[2]) end
  if ttl > 0 then
    call('EXPIRE', home .. key, ttl)
  else
    call('ZADD', home .. 'changes', tick(home), key)
  end
  return 'true'
end

function ops.settle(home, key, values, cap)
  local lacking = {}
  for _, pair in ipairs(values) do
    if call('HEXISTS', home .. key, pair[1]) == 0 then lacking[#lacking + 1] = pair end
  end
  if #lacking == 0 then return 'true' end
  if cap > 0 and call('HLEN', home .. key) + #lacking > cap then return 'false' end
  return ops.merge(home, key, lacking, 0, 0, '')
end

function ops.keep(home, key, beside)
  if call('EXISTS', home .. beside) == 1 and call('PERSIST', home .. key) == 1 then
    call('ZADD', home .. 'changes', tick(home), key)
  end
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
  local home = ARGV[1] .. ':{' .. digits(op[2]) .. '}:'
  results[i] = not halted and ops[op[1]](home, unpack(op, 3)) or 'null'
end
for home, seq in pairs(clocks) do call('SET', home .. 'clock', digits(seq)) end
return array(results)
