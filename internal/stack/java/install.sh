# shellcheck shell=sh
own=/work/repo/.sandbox-install
mkdir -p /tmp/java /deps/tools/bin
JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1$(cd /tmp/java && javac -d . $own/Setup.java && java -cp . Setup)
export JAVA_TOOL_OPTIONS

# This replaces the common one, which would take a missing artifact or a plugin's name for a fault.
network_fault() {
	cause='code:? (5[0-9][0-9]|429)|timed out|refused|reset|unknown host|name (or service|resolution)|unreachable|PKIX'
	grep -Eiq -e "(Could not|Failed to) (transfer|GET|HEAD|download).*($cause)" \
		-e 'UnknownHostException|ConnectException|SSLHandshakeException' "$1"
}

# in_a_copy moves to a copy of the repository, so that nothing built of the stand-ins is kept.
in_a_copy() {
	trap 'rm -rf /deps/copy' EXIT
	mkdir /deps/copy
	(cd /work/repo && find . \( -name node_modules -o -name .venv -o -name target \) -prune -o -type f -print0 |
		xargs -0 cp --parents -t /deps/copy)
	cd "/deps/copy${PWD#/work/repo}" || exit
}

# use_wrapper WRAPPER NAME puts the version of the tool that the wrapper names first on PATH.
use_wrapper() {
	[ -f "$1" ] && [ ! -e "/deps/tools/bin/$2" ] || return 0
	sed -i 's/\r$//' "$1"
	if attempt sh "./$1" --version; then
		program=$(find "$HOME"/.*/wrapper/dists -maxdepth 5 -type f -path "*/bin/$2" | head -n 1)
		# It is large, and no box needs a copy of its own.
		home=/deps/tools/$2
		mv "${program%/bin/*}" "$home" && ln -s "$home" "${program%/bin/*}" && ln -s "$home/bin/$2" /deps/tools/bin
		find "$HOME"/.*/wrapper/dists -maxdepth 3 -name 'gradle-*.zip' -exec rm {} +
		hash -r
	elif command -v "$2" >/dev/null; then
		degraded "the version that $(here "$1") names could not be fetched, so the base's $2 is used"
	else
		return 1
	fi
}

maven() {
	attempt mvn --batch-mode --fail-never --global-settings /tmp/java/settings.xml \
		-Dorg.slf4j.simpleLogger.log.org.apache.maven.cli.transfer.Slf4jMavenTransferListener=warn \
		-Dtest=StubTest -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore "$@"
}

# skip_flags prints, for each plugin that has failed, the settings that may turn it off.
skip_flags() {
	sed -nE 's/.*Failed to execute goal [^: ]+:([^: ]+):.*/\1/p' /tmp/attempt.log |
		sed -E 's/^(maven|apache)-//; s/(-maven)?-plugin$//' | sort -u |
		grep -Evx 'compiler|surefire|resources' | sed -E 's/.*/-D&.skip -Dmaven.&.skip -D&.check.skip/'
}

# newer_maven takes the place of a base's that is too old for the build.
newer_maven() {
	(cd /tmp/java && maven dependency:get -Dtransitive=false -Dartifact=org.apache.maven:apache-maven:3.9.11:tar.gz:bin)
	mkdir /deps/tools/mvn
	tar -xzf "$HOME"/.m2/repository/org/apache/maven/apache-maven/*/*.tar.gz -C /deps/tools/mvn --strip-components=1
	ln -s /deps/tools/mvn/bin/mvn /deps/tools/bin
	hash -r
}

# maven_fetch PHASE fetches all that Maven needs up to there.
maven_fetch() {
	use_wrapper mvnw mvn
	# shellcheck disable=SC2016 # mvn reads this file as shell
	echo '[ -z "$CA_SANDBOX_JAVA_OFFLINE" ] || set -- --offline "$@"' >"$HOME/.mavenrc"
	in_a_copy
	# A plugin that objects to the stand-ins has been fetched by then, and can be passed over.
	skips=
	for _ in 1 2 3 4 5 6 7 8; do
		# shellcheck disable=SC2086 # a list of flags
		maven $skips "$1"
		! network_fault /tmp/attempt.log || return 1
		! failed_with 'Non-(resolvable|parseable|readable)|could not read [0-9]+ project' || return 1
		if [ ! -e /deps/tools/mvn ] && failed_with 'requires Maven version|Detected Maven Version'; then
			newer_maven
			continue
		fi
		more=$(skip_flags | grep -vxF "$skips") || break
		skips=$(printf '%s\n%s' "$skips" "$more")
	done
	if failed_with '^\[ERROR\].*(Could not (find|transfer) artifact|could not be resolved|Could not resolve dep)'; then
		artifact=$(grep -Eo '(find|transfer) artifact [^ ]+' /tmp/attempt.log | head -n 1 | cut -d ' ' -f 3)
		note "Maven could not fetch all that the tests need: $artifact"
	fi
	if failed_with 'Failed to execute goal'; then
		# Older versions leave out what a plugin's own dependencies need.
		maven org.apache.maven.plugins:maven-dependency-plugin:3.6.1:resolve-plugins -DexcludeReactor \
			-DexcludeArtifactIds=maven-site-plugin,maven-deploy-plugin,maven-release-plugin || :
		maven resources:resources compiler:compile compiler:testCompile surefire:test || :
	fi
	# shellcheck disable=SC2086
	maven $skips -DskipTests -Dmaven.javadoc.skip package || :
	! network_fault /tmp/attempt.log || degraded "the plugins of \`mvn package\` could not all be fetched"
	find "$HOME/.m2" \( -name _remote.repositories -o -name '*.lastUpdated' -o -name '*.sha1' \) -exec rm {} +
}

gradle_fetch() {
	use_wrapper gradlew gradle
	if ! command -v gradle >/dev/null; then
		echo "the project has no Gradle wrapper, and the base has no Gradle: add the wrapper, or pass --image gradle"
		return 1
	fi
	mkdir -p "$HOME/.gradle/init.d"
	cp $own/mirror.gradle "$HOME/.gradle/init.d"
	printf '%s' "${MVNW_REPOURL-}" >"$HOME/.gradle/sandbox-mirror"
	in_a_copy
	if ! attempt gradle --no-daemon --console=plain --continue -Dorg.gradle.configuration-cache=false \
		-Dorg.gradle.caching=false --init-script $own/fetch.gradle sandboxFetch test; then
		# Only the stand-ins may have failed.
		! network_fault /tmp/attempt.log || return 1
		failed_with '^> Task .*:sandboxFetch$' && ! failed_with 'sandboxFetch FAILED' || return 1
	fi
	rm -rf "$HOME/.gradle/daemon" "$HOME/.gradle/.tmp"
}
