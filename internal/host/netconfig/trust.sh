# Trust the user's certificates as well as the image's. Most tools take one file
# in place of their own roots, so that file holds both.
ca_sandbox_bundle=${CA_SANDBOX_TMP:-$(mktemp -d)}/ca-bundle.pem
for ca_sandbox_roots in "${SSL_CERT_FILE:-}" /etc/ssl/certs/ca-certificates.crt \
	/etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem /dev/null; do
	if [ -r "$ca_sandbox_roots" ]; then break; fi
done
{ cat "$ca_sandbox_roots" && printf '\n%s' "$ca_sandbox_certificates"; } >"$ca_sandbox_bundle" || exit
unset ca_sandbox_certificates
