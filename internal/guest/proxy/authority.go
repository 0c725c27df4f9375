package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// An authority vouches for the proxy to one box, until the proxy stops. Both fields are DER.
type authority struct{ Certificate, Key []byte }

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true,
		NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(1, 0, 0),
	}
}

func newAuthority() (a authority, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return a, err
	}
	self := template("sandbox proxy")
	self.IsCA, self.KeyUsage = true, x509.KeyUsageCertSign
	if a.Key, err = x509.MarshalECPrivateKey(key); err == nil {
		a.Certificate, err = x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	}
	return a, err
}

func (a authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Certificate})
}

// vouchFor makes a server's certificate.
func (a authority) vouchFor(host string) (tls.Certificate, error) {
	parent, parentErr := x509.ParseCertificate(a.Certificate)
	signer, signerErr := x509.ParseECPrivateKey(a.Key)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(parentErr, signerErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	leaf := template("a host with a secret")
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, parent, key.Public(), signer)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
