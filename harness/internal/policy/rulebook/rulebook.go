// Package rulebook names the rules. It imports nothing, so that scenarios can
// be checked against it and the rules can still read scenarios.
package rulebook

// The rules' names.
const (
	Bypass              = "bypass"
	InternalViaProxy    = "internal-via-proxy"
	UnexpectedProxyUser = "unexpected-proxy-user"
	ProxyUnused         = "proxy-unused"
	ProxyUnconfigured   = "proxy-unconfigured"
	StaleProxy          = "stale-proxy"
	ProxyAuthFailed     = "proxy-auth-failed"
	ProxyCARejected     = "proxy-ca-rejected"
	ProxyDenied         = "proxy-denied"
	ProxyBadRequest     = "proxy-bad-request"
	LookupFailed        = "lookup-failed"
	ProxyLeak           = "proxy-leak"
	ComponentUnmatched  = "component-unmatched"
	NoProxyMalformed    = "no-proxy-malformed"
	NoProxyIncomplete   = "no-proxy-incomplete"
	NoProxyInconsistent = "no-proxy-inconsistent"
	NoProxyStyle        = "no-proxy-style"
	ProxyURLInvalid     = "proxy-url-invalid"
	SettingIneffective  = "setting-ineffective"
	SettingDrift        = "setting-drift"
	ServiceRestarted    = "service-restarted"
	CredentialExposed   = "credential-exposed" //nolint:gosec // A rule's name, not a credential.
	SettingsUnreadable  = "settings-unreadable"
	MirrorMiss          = "mirror-miss"
	WorkPending         = "work-pending"
	StepFailed          = "step-failed"
	SiteUnreached       = "site-unreached"
	NothingTested       = "nothing-tested"
)

// Rule describes one rule.
type Rule struct {
	Name string
	// Default is "error" or "warning". Some rules lower an error to a warning, as their Summary says.
	Default string
	// Summary says in one line when the rule fires.
	Summary string
}

// All lists every rule: traffic first, then settings, then the run itself.
func All() []Rule {
	return []Rule{
		{Bypass, "error", "an outside host is dialled directly, even if the attempt failed"},
		{InternalViaProxy, "error", "a node, loopback or internal target arrives at the proxy"},
		{UnexpectedProxyUser, "error", "the proxy's user is a forbidden component, or matches none"},
		{ProxyUnused, "error", "a required component never used the proxy"},
		{StaleProxy, "error", "traffic arrives at a proxy that is no longer in force"},
		{ProxyAuthFailed, "error", "a client never sends the proxy's credentials"},
		{ProxyCARejected, "error", "a client rejects the proxy's certificate"},
		{ProxyDenied, "warning", "the proxy's host or port lists refuse a request"},
		{ProxyBadRequest, "warning", "the proxy receives something that is no proxy request"},
		{LookupFailed, "warning", "a program gets no address from DNS for the proxy, or for a host that it may have meant to dial"},
		{ProxyLeak, "error", "a forbidden component holds a proxy setting"},
		{ProxyUnconfigured, "error", "a running service of a configured component has no working proxy setting"},
		{ComponentUnmatched, "warning", "a forbidden component matches no file, service or process"},
		{NoProxyMalformed, "error", "a no_proxy is not one comma-joined list of hosts"},
		{NoProxyIncomplete, "error", "a no_proxy misses a node or an internal entry; a warning where its holder is no service"},
		{NoProxyInconsistent, "warning", "services that have the proxy disagree on no_proxy"},
		{NoProxyStyle, "warning", "a no_proxy has empty or repeated entries, spaces, or entries that some clients ignore"},
		{ProxyURLInvalid, "error", "a setting's proxy URL cannot work, or names no proxy of the lab"},
		{SettingIneffective, "error", "a program ignores a setting, or a running service does not have what its files say"},
		{SettingDrift, "error", "a step breaks its expect.settings"},
		{ServiceRestarted, "error", "a step breaks its expect.restarts"},
		{CredentialExposed, "warning", "the proxy's password is in a world-readable file"},
		{SettingsUnreadable, "warning", "a file that may hold settings cannot be read, or a value is known only at run time"},
		{MirrorMiss, "error", "the fake internet has nothing for a URL; a warning where there is no mirror"},
		{WorkPending, "warning", "a unit, timer or script has not done its work when the run ends, so its traffic was not tested"},
		{StepFailed, "error", "a step fails or times out"},
		{SiteUnreached, "error", "a change added or edited a proxy site, and no run reached it"},
		{NothingTested, "warning", "a playbook's tasks are all skipped, a play or a step names hosts or a tag that do not exist, or nothing in the run bears on the proxy"},
	}
}

// Names lists every rule's name, in the order of All.
func Names() []string {
	var names []string
	for _, rule := range All() {
		names = append(names, rule.Name)
	}
	return names
}
