from django.contrib.auth import views as auth
from django.urls import path, reverse_lazy

from projects import api
from projects.views import accounts, project, team

urlpatterns = [
    path("sign-in/", auth.LoginView.as_view(template_name="projects/sign_in.html"), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("join/<str:secret>/", accounts.join, name="join"),
    path("account/", accounts.account, name="account"),
    path(
        "account/password/",
        auth.PasswordChangeView.as_view(
            template_name="projects/password.html", success_url=reverse_lazy("account")
        ),
        name="password",
    ),
    path("account/tokens/<int:token_id>/revoke/", accounts.revoke_token, name="revoke-token"),
    path("projects/new/", project.new_project, name="new-project"),
    path("p/<slug:slug>/protocol/", project.protocol, name="protocol"),
    path("p/<slug:slug>/audit/", project.audit_trail, name="audit"),
    path("p/<slug:slug>/jobs/<int:job_id>/", project.job, name="job"),
    path("p/<slug:slug>/team/", team.team, name="team"),
    path("p/<slug:slug>/team/<int:number>/roles/", team.set_roles, name="set-roles"),
    path("p/<slug:slug>/team/<int:number>/invite/", team.invite_member, name="invite-member"),
    path(
        "p/<slug:slug>/invitations/<int:invitation_id>/withdraw/", team.withdraw_invitation, name="withdraw"
    ),
    path("api/v1/projects/", api.Projects.as_view(), name="api-projects"),
    path("api/v1/projects/<slug:slug>/jobs/<int:job_id>/", api.JobDetail.as_view(), name="api-job"),
]
