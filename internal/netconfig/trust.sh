# Trust the user's certificates as well as the image's. Most tools take one file
# in place of their own roots, so that file holds both.
ca_sandbox_bundle=${CA_SANDBOX_TMP:-$(mktemp -d)}/ca-bundle.pem
for ca_sandbox_roots in "${SSL_CERT_FILE:-}" /etc/ssl/certs/ca-certificates.crt \
	/etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem /dev/null; do
	if [ -r "$ca_sandbox_roots" ]; then break; fi
done
{ cat "$ca_sandbox_roots" && printf '\n%s' "$ca_sandbox_certificates"; } >"$ca_sandbox_bundle" || exit
unset ca_sandbox_certificates
for ca_sandbox_name in SSL_CERT_FILE NIX_SSL_CERT_FILE GIT_SSL_CAINFO GIT_PROXY_SSL_CAINFO CURL_CA_BUNDLE \
	REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS CARGO_HTTP_CAINFO; do
	export "$ca_sandbox_name=$ca_sandbox_bundle"
done
