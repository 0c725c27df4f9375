# Removes the docker objects that carry any of the labels given as arguments.

containers() { docker ps -aq --filter "label=$1"; }
volumes() { docker volume ls -q --filter "label=$1"; }
networks() { docker network ls -q --filter "label=$1"; }

images() {
	docker images --filter "label=$1" --format '{{.Repository}} {{.Tag}} {{.ID}}' |
		while read -r repository tag id; do
			case $repository in
			'<none>') echo "$id" ;;
			*) echo "$repository:$tag" ;;
			esac
		done
}

status=0
for label; do
	containers "$label" | xargs -r docker rm -fv || status=1
done
for label; do
	volumes "$label" | xargs -r docker volume rm -f || status=1
	volumes "ca.sandbox.shared=${label#*=}" | xargs -r docker volume rm -f || status=1
	networks "$label" | xargs -r docker network rm || status=1
	# Docker refuses an image that another test's container is using.
	images "$label" | xargs -r docker rmi
done
exit "$status"
