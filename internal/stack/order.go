package stack

// InOrder returns the names and all that they need. Each comes once, and after what it needs unless that is a cycle.
func InOrder(names []string, needs func(name string) []string) (order []string) {
	seen := map[string]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				visit(needs(name))
				order = append(order, name)
			}
		}
	}
	visit(names)
	return order
}
