package guest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// pki is the sandbox's certificate authority. Its key never leaves the process.
type pki struct {
	ca    tls.Certificate
	caPEM []byte
	// serving is the one certificate that every guest presents.
	serving tls.Certificate
}

func newPKI() (*pki, error) {
	var p pki
	var err error
	p.ca, err = p.sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "rosebed sandbox CA (an emulation)"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	if err != nil {
		return nil, err
	}
	p.caPEM = certPEM(p.ca)
	p.serving, err = p.issue("localhost", x509.ExtKeyUsageServerAuth)
	return &p, err
}

// issue makes a certificate for name and the loopback address.
func (p *pki) issue(name string, usages ...x509.ExtKeyUsage) (tls.Certificate, error) {
	return p.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    []string{name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: usages,
	})
}

// sign gives template a new key. Until there is a CA, it signs itself.
func (p *pki) sign(template *x509.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	parent, parentKey := p.ca.Leaf, p.ca.PrivateKey
	if parent == nil {
		parent, parentKey = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func certPEM(cert tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw})
}

func keyPEM(cert tls.Certificate) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}
