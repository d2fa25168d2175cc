package remote

import (
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	keepAliveInterval = 5 * time.Second
	longestSilence    = 20 * time.Second
)

// keepAlive has an idle host say something, until the connection ends.
func keepAlive(client *ssh.Client) {
	for err := error(nil); err == nil; {
		time.Sleep(keepAliveInterval)
		_, _, err = client.SendRequest("keepalive@openssh.com", true, nil)
	}
}

// watchedConn takes all that arrives as a sign of life. On a slow line, a keep-alive waits behind megabytes of an upload.
type watchedConn struct {
	net.Conn
	silence *time.Timer
}

// closeWhenSilent uses a timer, as a connection through a bastion takes no deadline.
func closeWhenSilent(conn net.Conn) net.Conn {
	return watchedConn{conn, time.AfterFunc(longestSilence, func() { conn.Close() })}
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.silence.Reset(longestSilence)
	}
	return n, err
}
