package checkout

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// Serves reports whether the checkout is of this repository, however its address is spelt.
func (c *Checkout) Serves(repoURL string) bool {
	type question string
	return remember(c.store, question(repoURL), func() bool {
		wanted := c.address(repoURL)
		return wanted != "" && (wanted == c.address(c.dir) ||
			slices.ContainsFunc(c.remotes, func(remote string) bool { return c.address(remote) == wanted }))
	})
}

// remoteURLs reads the raw config, because go-git's typed one rejects valid settings such as
// negative refspecs.
func remoteURLs(repository *git.Repository) ([]string, error) {
	storage, onDisk := repository.Storer.(*filesystem.Storage)
	if !onDisk {
		return nil, nil
	}
	file, err := storage.Filesystem().Open("config")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	settings := config.New()
	if config.NewDecoder(file).Decode(settings) != nil {
		return nil, errors.New("its Git config does not parse") // the cause may quote a token
	}
	var urls []string
	for _, remote := range settings.Section("remote").Subsections {
		urls = slices.Concat(urls, remote.OptionAll("url"), remote.OptionAll("pushurl"))
	}
	for _, url := range urls {
		for _, base := range settings.Section("url").Subsections {
			for _, short := range base.OptionAll("insteadOf") {
				if rest, found := strings.CutPrefix(url, short); found {
					urls = append(urls, base.Name+rest)
				}
			}
		}
	}
	return urls, nil
}

// sameService lists what hosts add to an address for one protocol only.
var sameService = strings.NewReplacer(
	"ssh.github.com/", "github.com/", "altssh.gitlab.com/", "gitlab.com/", "altssh.bitbucket.org/", "bitbucket.org/",
	"ssh.dev.azure.com/v3/", "dev.azure.com/", "/_git/", "/",
)

// address is Address for a remote, which may be relative to the checkout.
func (c *Checkout) address(url string) string {
	if strings.HasPrefix(url, ".") {
		url = filepath.Join(c.dir, url)
	}
	return Address(url)
}

// Address reduces a URL to its host and path, or gives "". It is the same for all spellings of one repository.
func Address(url string) string {
	known, found := addresses.Load(url)
	if !found {
		known, _ = addresses.LoadOrStore(url, parseAddress(url))
	}
	return known.(string)
}

// addresses spares a fleet the parsing of each Application's URL for each fix that is tried.
var addresses sync.Map

func parseAddress(url string) string {
	if url = strings.TrimSpace(url); url == "" {
		return ""
	}
	endpoint, err := transport.NewEndpoint(url)
	if err != nil {
		return ""
	}
	location := path.Clean("/" + filepath.ToSlash(endpoint.Path))
	if endpoint.Protocol == "file" {
		if resolved, err := filepath.EvalSymlinks(endpoint.Path); err == nil {
			location = filepath.ToSlash(resolved)
		}
		return "file:" + path.Clean(strings.TrimSuffix(location, ".git"))
	}
	location = strings.ToLower(location)
	if strings.HasPrefix(location, "/scm/") && strings.Count(location, "/") == 3 {
		location = strings.TrimPrefix(location, "/scm") // Bitbucket Server over HTTPS
	}
	return sameService.Replace(strings.ToLower(endpoint.Host) + path.Clean(strings.TrimSuffix(location, ".git")))
}
