# The first process of a container that expires at Unix time $1, which was $2
# seconds after it was made. When this ends, the kernel ends all the others.
left=$(($1 - $(date +%s || echo 0)))
[ $left -le "$2" ] || left=$2
pause $left
