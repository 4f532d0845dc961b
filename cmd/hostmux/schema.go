package main

import "hostmux/runner/config"

type schemaCommand struct{}

func (schemaCommand) Help() string {
	return `Save it, and name it under "$schema" in the config to have an editor check and complete keys.

Example:

	hostmux schema > ~/.config/hostmux/schema.json`
}

func (schemaCommand) Run(a *app) error {
	a.out.print(plain, string(config.Schema()))
	return a.out.err()
}
