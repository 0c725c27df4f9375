package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// A route accepts connections on loopback until the test ends.
type route struct {
	address string
	down    atomic.Bool // hang up on new connections
}

func listen(t *testing.T, serve func(*net.TCPConn)) *route {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	live.Check(t, err)
	r := &route{address: listener.Addr().String()}
	var served sync.WaitGroup
	served.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			served.Go(func() {
				defer func() { _ = conn.Close() }()
				if !r.down.Load() {
					serve(conn)
				}
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		served.Wait()
	})
	return r
}

const sshdConfig = `HostKey "%[1]s/host"
AuthorizedKeysFile "%[1]s/user.pub"
AuthenticationMethods publickey
StrictModes no
UsePAM no
PermitUserRC no
DisableForwarding yes
SetEnv "HOME=%[1]s" "DOCKER_HOST=%[2]s" "PATH=%[3]s"
`

const sshConfig = `IdentityFile "%[1]s/user"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "%[1]s/known_hosts"
GlobalKnownHostsFile /dev/null
HostKeyAlias engine
BatchMode yes
KexAlgorithms curve25519-sha256
`

// serveSSH hands each connection to a real sshd, as inetd would. ssh finds its
// configuration through the passwd file, so it is given one of the test's own.
func serveSSH(t *testing.T, e *live.Env) (url string, r *route) {
	const sshd = "/usr/sbin/sshd"
	e.Need(sshd, "ssh", "ssh-keygen")
	needPrivsepDir(t)
	dir := e.TempDir()
	for _, key := range []string{"host", "user"} {
		e.Program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run().Want(0)
	}
	live.Write(t, dir, live.Files{
		"sshd_config": fmt.Sprintf(sshdConfig, dir, e.Getenv("DOCKER_HOST"), os.Getenv("PATH")),
		"ssh_config":  fmt.Sprintf(sshConfig, dir),
		"known_hosts": "engine " + live.ReadFile(t, filepath.Join(dir, "host.pub")),
	})
	ssh, err := exec.LookPath("ssh")
	live.Check(t, err)
	e.Script("ssh", "exec "+shell.Join(ssh, "-F", filepath.Join(dir, "ssh_config"))+` "$@"`)

	log := filepath.Join(dir, "log")
	t.Cleanup(func() {
		if text, _ := os.ReadFile(log); t.Failed() {
			t.Logf("the end of sshd's log:\n%s", text[max(len(text)-1000, 0):])
		}
	})
	r = listen(t, func(conn *net.TCPConn) {
		socket, err := conn.File()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = socket.Close() }()
		cmd := exec.Command(sshd, "-i", "-f", filepath.Join(dir, "sshd_config"), "-E", log)
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run() // a client that hangs up is an error to sshd
	})
	return "ssh://" + r.address, r
}

// needPrivsepDir makes the empty folder that sshd insists on when it is root,
// which the system's service would otherwise make at boot.
func needPrivsepDir(t *testing.T) {
	if os.Getuid() == 0 {
		live.Check(t, os.MkdirAll("/run/sshd", 0o755))
	}
}

// serveTCP relays to the engine's socket. It wants a client certificate, or it
// would open the engine to every user of this machine.
func serveTCP(t *testing.T, e *live.Env) (url, certs string, r *route) {
	socket, ok := strings.CutPrefix(e.Getenv("DOCKER_HOST"), "unix://")
	if !ok {
		live.Skip(t, "the engine is not on a unix socket")
	}
	certs = e.TempDir()
	config := mutualTLS(t, certs)
	r = listen(t, func(conn *net.TCPConn) {
		client := tls.Server(conn, config)
		if client.Handshake() != nil {
			return
		}
		engine, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = engine.Close() }()
		go func() {
			_, _ = io.Copy(engine, client)
			_ = engine.CloseWrite()
		}()
		_, _ = io.Copy(client, engine)
		_ = client.CloseWrite()
	})
	return "tcp://" + r.address, certs, r
}

// mutualTLS writes one certificate that is the authority, the server and the client.
func mutualTLS(t *testing.T, dir string) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	live.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	live.Check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	live.Check(t, err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	live.Write(t, dir, live.Files{
		"ca.pem": string(cert), "cert.pem": string(cert),
		"key.pem": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	})
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certDER}, PrivateKey: key}},
		ClientCAs:    pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}
