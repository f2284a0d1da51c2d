package harness_test

import (
	"context"
	"fmt"
	"log"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/scenario"
)

func ExampleRun() {
	sc, err := scenario.Load("deploy.yaml")
	if err != nil {
		log.Fatal(err)
	}
	result, err := harness.Run(context.Background(), sc, harness.Options{Out: "proxygate-out"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result)
}

func ExampleStart() {
	ctx := context.Background()
	lab, err := harness.Start(ctx, &scenario.Scenario{Nodes: []scenario.Node{{Name: "n1"}}}, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer lab.Close()
	result, err := lab.Run(ctx, scenario.Step{Name: "fetch", Run: "curl https://dl.example.test/tool || true"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(result.Report.Verdict, result.Dir)
}

func ExampleCheck() {
	result, err := harness.Check("cli/testdata/v1/bad", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Report.Verdict)
	for _, finding := range result.Report.Findings {
		fmt.Println(finding.Step, finding.Rule)
	}
	// Output:
	// fail
	// deploy bypass
	// deploy no-proxy-malformed
	// upgrade proxy-leak
}

func ExampleResult_Flows() {
	result, err := harness.Check("cli/testdata/v1/bad", nil)
	if err != nil {
		log.Fatal(err)
	}
	for flow, err := range result.Flows() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(flow.Route, flow.Exe, flow.Target)
	}
	// Output:
	// proxy /usr/bin/curl dl.example.test:443
	// direct /usr/bin/curl dl.example.test:443
}
