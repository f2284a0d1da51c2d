// Package differential holds the models of package noproxy against the real clients, in lab nodes. It has only tests.
package differential
