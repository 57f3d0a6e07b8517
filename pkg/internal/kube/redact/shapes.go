package redact

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

var (
	// privateKey also matches a key that was cut short, which Gitleaks passes over.
	privateKey = regexp.MustCompile(`(?s)(-----BEGIN[ A-Z0-9]*PRIVATE KEY[ A-Z]*-----.*?(?:-----END[ A-Z0-9]*-----|$))`)
	// encodedPrivateKey is the start of a PEM private key in base64, as a kubeconfig has it.
	encodedPrivateKey = regexp.MustCompile(
		`(LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NI)[\w+/=]*)`)
	bearerToken = regexp.MustCompile(
		`(?i)(?:\bbearer|authorization\W{1,6}(?:basic|token|apikey)) +([^\s"'\\,;\]}]+)`)
	// mysqlPassword follows -p with no space, on the command line of one of MySQL's clients.
	mysqlPassword = regexp.MustCompile(`\b(?:mysql|mariadb)[\w-]*(?: [^\n]*?)? -p["']?([^\s"'$\\][^\s"'\\]*)`)
	commitID      = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// findShapes finds private keys, bearer tokens, and the tokens of the services that Gitleaks knows.
func findShapes(text string) []span {
	const shortest = 8
	if len(text) < shortest {
		return nil
	}
	var found []span
	if strings.Contains(text, "PRIVATE KEY") {
		found = append(found, groupSpans(privateKey, text)...)
	}
	if strings.Contains(text, "LS0tLS1CRUdJTiB") {
		found = append(found, groupSpans(encodedPrivateKey, text)...)
	}
	if strings.Contains(text, " -p") {
		found = append(found, groupSpans(mysqlPassword, text)...)
	}
	lower := strings.ToLower(text)
	if strings.Contains(lower, "bearer") || strings.Contains(lower, "authorization") {
		found = append(found, findBearerTokens(text)...)
	}
	for _, rule := range tokenRules().mentionedIn(lower) {
		found = append(found, rule.find(text)...)
	}
	return found
}

func findBearerTokens(text string) []span {
	return slices.DeleteFunc(groupSpans(bearerToken, text), func(at span) bool {
		token := text[at.start:at.end]
		isSentence := mentions(token, "token", "auth", "realm", "scheme") && len(token) < len("authentication..")
		return isSentence || isPlaceholder(token) || reference.MatchString(text[at.start:])
	})
}

// tokenRule is a rule of Gitleaks.
type tokenRule struct {
	ID    string
	Regex string
	// Path limits the rule to files with such a name.
	Path string
	// Keywords are lower-case words, of which a text must have one for the rule to be tried.
	Keywords []string
	// Entropy is how many bits a character of a real token has at least.
	Entropy     float64
	SecretGroup int

	pattern func() *regexp.Regexp
}

type tokenRuleSet struct {
	keywords  *ahocorasick.Trie
	byKeyword map[string][]*tokenRule
}

// tokenRules reads Gitleaks's rules. Its own loader would compile all two hundred, on every run.
var tokenRules = sync.OnceValue(func() tokenRuleSet {
	var config struct{ Rules []*tokenRule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic(err) // the text is compiled in, and every test reads it
	}
	rules := tokenRuleSet{byKeyword: map[string][]*tokenRule{}}
	builder := ahocorasick.NewTrieBuilder()
	for _, rule := range config.Rules {
		// The generic rule goes by the names of keys, as findAssignments does, but takes secretName for a credential.
		if rule.Path != "" || rule.ID == "generic-api-key" {
			continue
		}
		rule.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(rule.Regex) })
		for _, keyword := range rule.Keywords {
			keyword = strings.ToLower(keyword)
			builder.AddString(keyword)
			rules.byKeyword[keyword] = append(rules.byKeyword[keyword], rule)
		}
	}
	rules.keywords = builder.Build()
	return rules
})

// Prepare does the work that the first masking would, for a caller that has time while it waits for a server.
func Prepare() { tokenRules() }

func (s tokenRuleSet) mentionedIn(lower string) []*tokenRule {
	var rules []*tokenRule
	for _, match := range s.keywords.MatchString(lower) {
		for _, rule := range s.byKeyword[match.MatchString()] {
			if !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

func (r *tokenRule) find(text string) []span {
	var found []span
	for _, groups := range r.pattern().FindAllStringSubmatchIndex(text, -1) {
		at := r.tokenIn(groups)
		token := text[at.start:at.end]
		isHarmless := commitID.MatchString(token) || isPlaceholder(token) || isVariableLogin(token)
		if entropy(token) > r.Entropy && !isHarmless {
			found = append(found, at)
		}
	}
	return found
}

// isVariableLogin reports whether a user:password takes its password from elsewhere.
func isVariableLogin(token string) bool {
	_, password, found := strings.Cut(strings.Trim(token, `"'`), ":")
	return found && isPlaceholder(password)
}

// tokenIn picks the group that is the token: the rule's own, or the first that matched, or the whole match.
// A URL's groups are only parts of its token.
func (r *tokenRule) tokenIn(groups []int) span {
	if r.SecretGroup > 0 {
		return span{groups[2*r.SecretGroup], groups[2*r.SecretGroup+1]}
	}
	for i := 2; i < len(groups) && !strings.Contains(r.ID, "webhook"); i += 2 {
		if groups[i] < groups[i+1] {
			return span{groups[i], groups[i+1]}
		}
	}
	return span{groups[0], groups[1]}
}

// entropy is the Shannon entropy of a text, in bits a byte.
func entropy(text string) float64 {
	counts := map[byte]float64{}
	for i := range len(text) {
		counts[text[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		share := count / float64(len(text))
		bits -= share * math.Log2(share)
	}
	return bits
}
