package checkout

// Holding finds the checkout that a file on disk lies in, and its path there. The position is -1 for none.
func Holding(checkouts []*Checkout, file string) (at int, name string) {
	for at, c := range checkouts {
		if name, inside := c.Inside(file); inside {
			return at, name
		}
	}
	return -1, ""
}
