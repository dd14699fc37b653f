// Posts each pair of arguments, a URL and a body, and prints each reply on a line.
const pairs = process.argv.slice(2);
while (pairs.length) {
  const [url, body] = pairs.splice(0, 2);
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(url, { method: "POST", headers, body });
  console.log(await reply.text());
}
