// Package testbed runs throwaway SSH servers on loopback, for tests, the demo
// and the benchmarks.
//
// A test calls New and Bed.Add, which fail or skip the test and clean up after
// it. A program calls Start and Lab.StartHost, which return errors.
//
//	bed := testbed.New(t)
//	web := bed.Add(testbed.Options{Alias: "web1"})
//	out, err := web.Run("pwd") // ssh -F bed.SSHConfig web1 pwd
//
// Nothing of the real account or of the system is read or changed: keys, homes
// and accounts are the bed's own. Each server runs under a supervisor, a second
// copy of the calling program, which adopts whatever sessions leave behind and
// ends it all when the caller closes the bed or dies. That needs Linux.
package testbed
