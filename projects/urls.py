from django.urls import path

from projects.authentication.resets import RESET_PATH
from projects.invitations import JOIN_PATH
from projects.lazy_views import ViewsIn

auth = ViewsIn("django.contrib.auth.views")
api = ViewsIn("projects.api")
account = ViewsIn("projects.views.account")
project = ViewsIn("projects.views.project")
sign_in = ViewsIn("projects.views.sign_in")
team = ViewsIn("projects.views.team")

urlpatterns = [
    path("sign-in/", sign_in.sign_in, name="sign-in"),
    path("sign-in/code/", sign_in.sign_in_code, name="sign-in-code"),
    path("sign-in/oidc/", sign_in.to_provider, name="oidc"),
    path("sign-in/oidc/callback/", sign_in.from_provider, name="oidc-callback"),
    path("sign-out/", auth.LogoutView, name="sign-out"),
    path(f"{JOIN_PATH}/<str:secret>/", sign_in.join, name="join"),
    path(f"{RESET_PATH}/<str:secret>/", sign_in.reset_password, name="reset"),
    path("account/", account.account, name="account"),
    path("account/password/", sign_in.change_password, name="password"),
    path("account/two-step/", account.two_step, name="two-step"),
    path("account/oidc/disconnect/", sign_in.disconnect_provider, name="oidc-disconnect"),
    path("account/tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("projects/new/", project.new_project, name="new-project"),
    path("p/<slug:slug>/jobs/<int:job_id>/", project.job, name="job"),
    path("p/<slug:slug>/jobs/", project.job_list, name="jobs"),
    path(
        "p/<slug:slug>/jobs/<int:job_id>/cancel/", project.act_on_job, {"action": "cancel"}, name="cancel-job"
    ),
    path("p/<slug:slug>/jobs/<int:job_id>/retry/", project.act_on_job, {"action": "retry"}, name="retry-job"),
    path("p/<slug:slug>/team/two-step/", team.require_second_factor, name="require-two-step"),
    path("p/<slug:slug>/team/", team.team, name="team"),
    path("p/<slug:slug>/team/<int:number>/roles/", team.set_roles, name="set-roles"),
    path("p/<slug:slug>/team/<int:number>/invite/", team.invite_member, name="invite-member"),
    path("p/<slug:slug>/team/<int:number>/reset-link/", team.reset_link, name="reset-link"),
    path("p/<slug:slug>/reset-links/<int:reset_id>/withdraw/", team.withdraw_reset, name="withdraw-reset"),
    path(
        "p/<slug:slug>/invitations/<int:invitation_id>/withdraw/", team.withdraw_invitation, name="withdraw"
    ),
    path("api/v1/projects/", api.Projects, name="api-projects"),
    path("api/v1/projects/<slug:slug>/jobs/<int:job_id>/", api.JobDetail, name="api-job"),
    path("api/v1/projects/<slug:slug>/jobs/", api.Jobs, name="api-jobs"),
    path(
        "api/v1/projects/<slug:slug>/jobs/<int:job_id>/cancel/",
        api.CancelJob,
        name="api-cancel-job",
    ),
    path("api/v1/projects/<slug:slug>/jobs/<int:job_id>/retry/", api.RetryJob, name="api-retry-job"),
    path("api/v1/projects/<slug:slug>/members/", api.Members, name="api-members"),
    path(
        "api/v1/projects/<slug:slug>/members/<int:number>/reset-link/",
        api.ResetLink,
        name="api-reset-link",
    ),
]
