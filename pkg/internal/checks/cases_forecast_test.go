package checks_test

var forecastCases = []codeCase{}
