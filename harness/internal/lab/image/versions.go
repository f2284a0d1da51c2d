package image

// ControllerCores gives the version of ansible-core, such as 2.14, in each controller that a lab may choose by itself.
func ControllerCores() map[string]string {
	cores := map[string]string{}
	for _, name := range controllerChoices {
		cores[name] = recipes()[name].Ansible.Core
	}
	return cores
}
