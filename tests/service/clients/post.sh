# Posts each pair of arguments, a URL and a body, and prints each reply on a line.
while [ $# -gt 0 ]; do
    curl --http2 --silent --noproxy '*' --write-out '\n' "$1" --json "$2"
    shift 2
done
