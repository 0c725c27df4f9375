// Command probe tells a test which of its own listeners a container can reach.
//
//	probe NAME=KIND/ADDRESS...   prints the names that answer; KIND is tcp, udp or dns
//	probe listen ADDRESS         accepts connections until it is killed
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"time"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == "listen" {
		log.Fatal(listen(os.Args[2]))
	}
	for _, arg := range os.Args[1:] {
		name, target, _ := strings.Cut(arg, "=")
		kind, address, _ := strings.Cut(target, "/")
		if err := reach(kind, address); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		} else {
			fmt.Print(name, " ")
		}
	}
}

func reach(kind, address string) error {
	if kind == "dns" {
		_, err := net.LookupHost(address + ".")
		return err
	}
	const patience = 30 * time.Second
	conn, err := net.DialTimeout(kind, address, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	if kind == "udp" { // only an answer shows that a datagram arrived
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, _ = io.WriteString(conn, "x")
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

func listen(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("listening")
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
}
