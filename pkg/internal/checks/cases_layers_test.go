package checks_test

var layerCases = []codeCase{}
