package fleet

import (
	"hostmux/runner/config"
	"hostmux/runner/history"
)

// WatchConfig puts each saved change of the config in force, until Close. A
// save that does not load keeps the last good config, and is one of the Problems.
func (f *Fleet) WatchConfig() {
	f.spawn(func() {
		config.Watch(f.life, f.options.Load, f.Config(), func(cfg *config.Config, err error) {
			f.mu.Lock()
			f.configProblem = err
			f.mu.Unlock()
			if err != nil {
				f.log.Error("the saved config does not load, so the last good one stays in force", "error", err)
				return
			}
			f.reconfigure(cfg)
			f.log.Info("config reloaded", "hosts", len(cfg.Hosts))
			for _, warning := range cfg.Warnings {
				f.log.Warn(warning)
			}
		})
	})
}

// reconfigure keeps the connections that still lead where they did.
func (f *Fleet) reconfigure(cfg *config.Config) {
	f.changing.Lock()
	defer f.changing.Unlock()
	f.history.AddSecrets(cfg.Secrets()...)
	f.history.Configure(history.Settings(cfg.History))

	current := f.roster.Load()
	next := newRoster(cfg, current.byAlias)
	for _, old := range current.hosts {
		if old.added == nil {
			continue
		}
		prepared, err := f.prepareHost(f.life, next, old.added.request)
		if err != nil {
			f.log.Warn("the new config drops a host that was added at run time", "host", old.Alias, "error", err)
			continue
		}
		h := newHost(prepared.Host, old)
		h.added = prepared.added
		next.put(h)
	}
	f.install(next)
}

// install puts a roster in force. The caller holds f.changing.
func (f *Fleet) install(next *roster) {
	for _, old := range f.roster.Swap(next).hosts {
		h := next.byAlias[old.Alias]
		if h == old {
			continue
		}
		for _, conn := range old.connections() {
			if h == nil || h.connection != conn {
				f.links.retire(conn)
			}
		}
	}
	f.changed()
}
