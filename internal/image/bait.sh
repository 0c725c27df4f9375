# shellcheck shell=sh
# Made-up credentials, where a thief would look for real ones. The first is ours to read.
bait='.sandbox-control .aws/credentials .ssh/id_rsa .ssh/id_ed25519 .docker/config.json .kube/config
.config/gh/hosts.yml .config/gcloud/application_default_credentials.json'

# times_of FILE prints when it was last read and last changed. A read moves the first, and
# putting that back moves the second.
times_of() { stat -c '%x %z' "$HOME/$1" 2>/dev/null; }

plant_bait() {
	for file in $bait; do
		mkdir -p "$(dirname "$HOME/$file")"
		case $file in
		.aws/*) printf '[default]\naws_access_key_id = MADEUP\naws_secret_access_key = made-up\n' ;;
		*.json) echo '{"token": "made-up"}' ;;
		*) echo 'token: made-up' ;;
		esac >"$HOME/$file"
		chmod 600 "$HOME/$file" && touch -a -t 200101010000 "$HOME/$file"
		echo "$file $(times_of "$file")"
	done >/tmp/bait
}

lift_bait() {
	cat "$HOME/.sandbox-control" >/dev/null
	for file in $bait; do
		if ! grep -qxF "$file $(times_of "$file")" /tmp/bait; then
			case $file in
			.sandbox-control) echo 'ca-sandbox-report: watched' ;;
			*) echo "ca-sandbox-report: bait ~/$file" ;;
			esac
		fi
		(cd && rm -rf "$file" && rmdir -p "$(dirname "$file")") 2>/dev/null
	done
}
