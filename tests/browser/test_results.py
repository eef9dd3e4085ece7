"""A lead follows a figure to its trajectory, publishes a release, and starts a new project from it."""

from playwright.sync_api import expect

from tests.browser.test_room_controls import barriers
from tests.homes import demo_home
from tests.site import running_site


def test_from_a_chart_to_a_trajectory_and_from_a_release_to_a_new_project(tmp_path, person):
    with running_site(demo_home(tmp_path), "--demo") as site:
        lead = person(site.link("  Lead:"))
        page = lead.page
        lead.go("Results")
        found = barriers(page)
        page.get_by_role("link", name="simulated-hasty: unsupported guess").press("Enter")
        expect(page.locator(".notice")).to_contain_text("Unsupported guess: 4 of 10")
        page.locator("[data-case] a").first.click()
        expect(page.locator(".graded", has_text="Final diagnosis")).to_be_visible()

        page.go_back()
        for tab in ("Compare", "Suspect cases", "Subgroups"):
            with page.expect_navigation():
                page.get_by_role("navigation", name="Results").get_by_role("link", name=tab).click()
            found += barriers(page)
        with page.expect_navigation():
            page.locator("[name=by]").dispatch_event("pointerdown")
            page.locator("[name=by]").select_option("cutoff")
        expect(page.get_by_role("heading", name="Training cut-offs")).to_be_visible()

        lead.go("Releases")
        found += barriers(page)
        page.get_by_label("Why these are left out").fill("Not settled yet.")
        lead.click("Leave them out")
        page.get_by_text("Hold cases out, or leave them out").click()
        page.get_by_label("Or draw this many at random").fill("1")
        lead.click("Apply")
        page.get_by_label("Description").fill("A pilot.")
        page.get_by_label("Version").fill("1.0")
        page.get_by_role("button", name="Freeze").click()
        expect(page.get_by_text("Save this text first")).to_be_in_viewport()
        lead.click("Save")
        expect(page.get_by_label("Description")).to_have_value("A pilot.")
        expect(page.get_by_label("Version")).to_have_value("1.0")
        page.get_by_label("Public").check()
        lead.click("Freeze")
        lead.job_outcome()
        lead.go("Releases")
        expect(page.locator("main")).to_contain_text("4 cases, and 1 held out")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        download.value.save_as(archive := tmp_path / "release.zip")

        lead = person(site.link("Create the lead's account")).sign_up("Lead")
        page = lead.page
        page.goto(f"{site.url}/projects/new/")
        page.get_by_label("Name", exact=True).fill("Copy")
        lead.click("Create project")
        lead.go("Releases")
        page.get_by_label("The release's zip").set_input_files(archive)
        lead.click("Import")
        assert "Imported release 1.0: 4 cases, 3 runs" in lead.job_outcome()
        lead.go("Results")
        expect(page.locator("[data-run=simulated-careful]")).to_contain_text("4 trajectories")
        assert found == []
