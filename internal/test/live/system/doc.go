// Package system tests what a box gets of the machine around it: system packages
// and services. They come from the distribution's archive.
package system
