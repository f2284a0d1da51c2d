// Package agent makes any program that imports it able to serve as the lab's
// helper. The lab copies the running executable into its containers and starts
// it there with wire.Marker, so neither the command nor a user's test binary
// needs a toolchain or a second file.
package agent
