//go:build unix

package wire

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// SendFD passes a descriptor, with a short note, to the other end of conn.
func SendFD(conn *net.UnixConn, note string, fd int) error {
	_, _, err := conn.WriteMsgUnix([]byte(note), unix.UnixRights(fd), nil)
	return err
}

// ReceiveFD is the other half of SendFD.
func ReceiveFD(conn *net.UnixConn) (note string, fd int, err error) {
	text, control := make([]byte, 512), make([]byte, unix.CmsgSpace(4))
	n, controlSize, _, _, err := conn.ReadMsgUnix(text, control)
	if err != nil {
		return "", 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) != 1 {
		return "", 0, errors.Join(errors.New("no descriptor arrived"), err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return "", 0, err
	}
	return string(text[:n]), fds[0], nil
}
