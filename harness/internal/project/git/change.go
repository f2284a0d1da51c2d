package git

import (
	"context"
	"os"
	"slices"
	"strings"
)

// Changed lists the files below the opened folder that differ between two commits, relative to that folder.
// With an empty head it compares base with the work tree, untracked files included. A renamed file is listed under both names.
func (r *Repository) Changed(ctx context.Context, base, head string) ([]string, error) {
	var files []string
	if head == "" {
		// Unlike git diff, git status leaves the index alone.
		status, err := r.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
		if err != nil {
			return nil, err
		}
		for _, entry := range fields(status) {
			files = append(files, entry[len("XY "):])
		}
		head = "HEAD"
	}
	committed, err := r.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", base, head)
	if err != nil {
		return nil, err
	}
	prefix, err := r.run(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	var inside []string
	for _, file := range append(files, fields(committed)...) {
		if name, ok := strings.CutPrefix(file, prefix); ok {
			inside = append(inside, name)
		}
	}
	slices.Sort(inside)
	return slices.Compact(inside), nil
}

func fields(listing string) []string {
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
}

// Read returns a file below the opened folder as a commit has it.
func (r *Repository) Read(ctx context.Context, commit, file string) ([]byte, error) {
	if r.Top != "" {
		file = "./" + file
	}
	text, err := r.run(ctx, "cat-file", "blob", commit+":"+file)
	return []byte(text + "\n"), err
}

// Tracks reports whether HEAD has the opened folder. A project that was only unpacked inside another's work tree has no history there.
func (r *Repository) Tracks(ctx context.Context) bool {
	_, err := r.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD:./")
	return r.Top != "" && err == nil
}

// pullRequest is what a CI system tells a job about the pull or merge request that it runs for.
type pullRequest struct {
	// targets are the revisions that can stand for the request's target, the best first. There are none outside such a job.
	targets []string
	// workspace is the job's folder, and project the name of its repository, such as owner/name.
	workspace, project string
}

func currentPullRequest() pullRequest {
	if branch := os.Getenv("GITHUB_BASE_REF"); branch != "" {
		return pullRequest{[]string{"origin/" + branch, branch}, os.Getenv("GITHUB_WORKSPACE"), os.Getenv("GITHUB_REPOSITORY")}
	}
	// GitLab gives the first only where it has merged the target into the commit under test.
	targets := []string{os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), os.Getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA")}
	if branch := os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"); branch != "" {
		targets = append(targets, "origin/"+branch, branch)
	}
	return pullRequest{slices.DeleteFunc(targets, func(rev string) bool { return rev == "" }), os.Getenv("CI_PROJECT_DIR"), os.Getenv("CI_PROJECT_PATH")}
}

// IsPullRequestFolder reports whether dir is the folder of a CI job that runs for a pull or merge request.
func IsPullRequestFolder(dir string) bool {
	request := currentPullRequest()
	return len(request.targets) > 0 && sameFolder(dir, request.workspace)
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// isSubjectOf tells the request's repository from another that the job has cloned.
func (r *Repository) isSubjectOf(ctx context.Context, request pullRequest) bool {
	if request.workspace == "" || sameFolder(r.Top, request.workspace) {
		return true
	}
	origin, _ := r.run(ctx, "remote", "get-url", "origin")
	return strings.HasSuffix(strings.TrimSuffix(origin, ".git"), "/"+request.project)
}

// StartOfWork names the revision that the work at hand has left: the target of the CI job's pull request, or else the branch's upstream.
// For a branch with no upstream it is the newest commit that a remote has. It is HEAD if nothing else is known, as during git bisect.
// An error says that the clone lacks the history back to the revision, which is returned all the same.
func (r *Repository) StartOfWork(ctx context.Context) (rev string, err error) {
	if request := currentPullRequest(); len(request.targets) > 0 && r.isSubjectOf(ctx, request) {
		var errs []error
		for _, target := range request.targets {
			if _, err = r.MergeBase(ctx, target, "HEAD"); err == nil {
				return target, nil
			}
			errs = append(errs, err)
		}
		return request.targets[0], errs[0]
	}
	if upstream, err := r.run(ctx, "rev-parse", "--abbrev-ref", "@{upstream}"); err == nil {
		_, err = r.MergeBase(ctx, upstream, "HEAD")
		return upstream, err
	}
	if _, detached := r.run(ctx, "symbolic-ref", "--quiet", "HEAD"); detached != nil {
		return "HEAD", nil
	}
	unpublished, err := r.run(ctx, "rev-list", "--boundary", "--topo-order", "HEAD", "--not", "--remotes")
	var published []string
	for line := range strings.Lines(unpublished) {
		if commit, isBoundary := strings.CutPrefix(strings.TrimSpace(line), "-"); isBoundary {
			published = append(published, commit)
		}
	}
	if len(published) == 0 {
		return "HEAD", err
	}
	// A branch that has merged its origin again has several boundaries, of which the older are ancestors of the newest.
	newest, err := r.run(ctx, append([]string{"merge-base", "--independent"}, published...)...)
	return strings.SplitN(newest, "\n", 2)[0], err
}
