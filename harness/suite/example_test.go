package suite_test

import (
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/proxygate/proxygate/harness/suite"
)

func ExampleDescribeFolder() {
	var _ = suite.DescribeFolder("scenarios", ginkgo.Label("proxy"), ginkgo.SpecTimeout(20*time.Minute))
}
