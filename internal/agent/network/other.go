//go:build !linux

package network

import "errors"

// Ensure is for Linux nodes.
func Ensure(View) error { return errors.ErrUnsupported }

// Remove is for Linux nodes.
func Remove() error { return errors.ErrUnsupported }

// RemoveProxyRules is for Linux nodes.
func RemoveProxyRules() error { return errors.ErrUnsupported }

// RemovePolicyRules is for Linux nodes.
func RemovePolicyRules() error { return errors.ErrUnsupported }

// ClosesNewPods is for Linux nodes.
func ClosesNewPods() bool { return false }

// HoldAddress is for Linux nodes.
func HoldAddress(_, _ string, _ bool) error { return errors.ErrUnsupported }

func hasProxyRules() bool { return false }

func readLink(string, *Snapshot) (Link, error) { return Link{}, errors.ErrUnsupported }

func restoreLink(_, _ Link) error { return errors.ErrUnsupported }
